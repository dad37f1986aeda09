import re

import pytest
from playwright.sync_api import expect

import worldmove_core as wm
from worldmove_core.files.user_file import UserFile
from worldmove_core.portal.jobs.tuning import TraceFile, Tuning, outcome_of
from worldmove_core.progress import silent


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    run = wm.generate("Cordoba, Spain", people=90, days=2, stay_home=0.7)
    return wm.export(run, "stays.csv", tmp_path_factory.mktemp("tuning") / "traces.csv")


@pytest.fixture(scope="module")
def tuned(traces):
    """The token of the outcome for those traces, with a person's name among their labels."""
    content = traces.read_bytes().replace(b'"leisure"', b'"Visit Ana"')
    return Tuning(TraceFile("1", UserFile(traces, "traces"), content), None, False).execute(silent)


def test_tuning_outlasts_a_reload(page, portal, traces):
    page.goto(f"{portal}/finetune")
    page.locator("input[type=file]").set_input_files(traces)
    page.get_by_role("button", name="Fine-tune").click()
    expect(page).to_have_url(re.compile("tun(ing|ed)="))
    page.reload()
    expect(page.get_by_role("button", name="with this model")).to_be_visible()


def test_a_stored_outcome_quotes_no_label_of_the_traces(tuned):
    account = outcome_of(tuned).account
    assert ("They are stays" in account, "Visit Ana" in account) == (True, False)


def test_a_tuned_model_opens_its_own_city(page, portal, tuned, label):
    page.goto(f"{portal}/finetune?tuned={tuned}")
    page.get_by_role("button", name="with this model").click()
    expect(page.get_by_role("heading", name="Spain")).to_be_visible()
    label("Mobility level: supplied")


def test_another_file_clears_the_outcome(page, portal, tuned, traces):
    page.goto(f"{portal}/finetune?tuned={tuned}")
    expect(button := page.get_by_role("button", name="with this model")).to_be_visible()
    page.locator("input[type=file]").set_input_files(traces)
    expect(button).to_have_count(0)
