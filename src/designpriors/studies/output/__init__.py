"""Writers of tables, figures and HTML, shared by every study."""
