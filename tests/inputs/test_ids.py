"""Which names of columns suggest ids."""

import pytest

from thresholds.inputs.clusters import is_named_like_id, owner_named

IDS = "patient_nbr orderid docid studyid id_cliente idKunde subject_code customer_ref encounter_no"


@pytest.mark.parametrize("name", [*IDS.split(), "mrn", "patientMRN", "rowIndex", "ID", "site"])
def test_a_name_of_ids_is_known(name):
    assert is_named_like_id(name)


@pytest.mark.parametrize("name", ["idle", "IDEA", "paid", "border", "zip_code", "doctrine", "ref"])
def test_a_name_that_only_resembles_one_is_not(name):
    assert not is_named_like_id(name)


def test_only_an_owner_with_a_regular_plural_names_the_clusters():
    assert [owner_named(name) for name in ("Encounter No", "study_id")] == ["encounter", None]
