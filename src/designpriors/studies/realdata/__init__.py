"""Every method on every data set of the catalogue, against the tuned elastic net."""
