import pandas as pd
import pytest
from support.formula_data import simulate_patients

from designpriors._utils.archive import read_archive, write_archive
from designpriors.formulas.design import build_design
from designpriors.persistence.encoder_record import deserialize_encoder, serialize_encoder

PATIENTS = simulate_patients(120)


@pytest.mark.parametrize(
    "terms",
    [
        "poly(x, 3) + center(`dose (mg)`):site",
        "scale(log(`dose (mg)`)) + standardize(x)",
        "bs(x, df=5) + cr(`dose (mg)`, df=3)",
        "C(site, contr.sum) + C(stage, Treatment(2)):x",
        "C(np.digitize(x, np.quantile(x, [0.3, 0.6])))",
        "I((x > x.median()) & ~(stage == 2)) + I(-x**2 / 3 % 2)",
        "np.where(site == 'west', x, 0) + np.sin(2*np.pi*x) + x.clip(-np.inf, upper=1)",
        "site.isin(['west', 'north']) + site.map({'north': 1, 'south': 2, 'west': 4}) + site.str.upper()",
        "x.fillna(x.median()) + I(site.isna()) + np.nan_to_num(x)",
        "I((x > 0) * stage % 2) + round(x, 1) + I(poly(x, 2) * 2)",
        "I((x > 0).astype(int)) + I(grade > 'low') + flag + C(long) + Q('dose (mg)')",
    ],
)
def test_deserialized_encoder_gives_the_same_design(terms, tmp_path):
    data = PATIENTS.assign(
        grade=pd.Categorical(PATIENTS["kind"], ["low", "middle", "high"], ordered=True),
        flag=PATIENTS["ill"] > 0,
        long=2**60 + PATIENTS["stage"],
    )
    design = build_design(f"level ~ {terms}", data)
    write_archive(tmp_path / "encoder.npz", serialize_encoder(design.encoder))
    encoder = deserialize_encoder(read_archive(tmp_path / "encoder.npz"))
    new_data = data[::5].astype({"grade": str})
    actual, _ = encoder.encode_rows(new_data)
    expected, _ = design.encode_rows(new_data)
    assert (actual == expected).all()
