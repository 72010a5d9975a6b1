import re
import signal

from playwright.sync_api import expect

from tests.browser.visits import (
    TEST_FILE,
    button,
    choose_file,
    download,
    expect_outcomes,
    expect_statistic,
    use_sample,
)
from tests.servers import ROOT, serving, wait_for

HEADER, *ROWS = TEST_FILE.read_text().splitlines(keepends=True)


def try_again(page):
    button(page.locator("#mapping"), "Try again").click()


def test_a_dropped_file_is_judged_and_follows_the_model(page):
    expect(page.locator("#drop")).to_be_visible()
    dropped = page.evaluate_handle(
        "text => { const it = new DataTransfer(); it.items.add(new File([text], 'mine.csv')); return it }",
        TEST_FILE.read_text(),
    )
    page.locator("#drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator("#file-name")).to_have_text("mine.csv")
    expect_outcomes(page, tn=71, fn=5, fp=4, tp=34)
    expect(page.locator("#evaluation-rows")).to_contain_text("114 rows used")
    page.locator("#model").select_option("qda-likelihood")
    expect_outcomes(page, tn=69, fn=5, fp=6, tp=34)
    page.get_by_text("Every statistic, and what it means").click()
    expect(page.locator("#evaluation tr", has_text="Kappa")).to_contain_text("0.7870")


def test_a_slow_upload_shows_its_progress_and_can_be_stopped(page):
    expect(page.locator(".verdict")).to_be_visible()
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    conditions = {"offline": False, "latency": 0, "downloadThroughput": -1}
    network.send("Network.emulateNetworkConditions", conditions | {"uploadThroughput": 100_000})
    choose_file(page, HEADER + "".join(ROWS) * 100)
    expect(page.locator(".upload")).to_contain_text(re.compile(r"Statistics: [1-9]\d?% sent"))
    assert 0 < float(page.get_by_role("progressbar").get_attribute("value")) < 1
    button(page, "Stop").click()
    expect(page.locator("#file-problem")).to_contain_text("You stopped the upload.")
    network.send("Network.emulateNetworkConditions", conditions | {"uploadThroughput": -1})
    button(page.locator("#file-problem"), "Try again").click()
    expect_outcomes(page, tn=7100, fn=500, fp=400, tp=3400)
    expect(page.locator(".upload")).to_have_count(0)


def test_columns_and_labels_are_mapped_and_the_downloads_follow(visit, server):
    page = visit(server.url, refusals=[422])
    header = ",".join(["Class", *(f"V{at}" for at in range(1, 31))])
    choose_file(page, header + "\n" + "".join({"B": "1", "M": "2"}[row[0]] + row[1:] for row in ROWS))
    expect(page.locator("#file-problem")).to_contain_text("no column for")
    expect(page.locator("#column-names option")).to_have_count(31)
    mapping = page.locator("#mapping")
    for name, column in [
        ("Label column", "Class"),
        ("radius_mean", "V1"),
        ("texture_mean", "V2"),
        ("smoothness_mean", "V2"),
    ]:
        mapping.get_by_label(name).fill(column)
    try_again(page)
    expect(mapping).to_contain_text("The column V2 is chosen twice")
    mapping.get_by_label("smoothness_mean").fill("V5")
    try_again(page)
    expect(mapping.get_by_label("Label 1")).to_have_value("")  # codes are never guessed
    expect(page.locator("#file-problem")).to_contain_text(
        "each label is with the form “Map columns and labels”"
    )
    expect(page.locator("#file-problem")).not_to_contain_text("labels=")
    mapping.get_by_label("Label 1").select_option("M")
    mapping.get_by_label("Label 2").select_option("B")
    try_again(page)
    expect_outcomes(page, tn=5, fn=71, fp=34, tp=4)

    page.get_by_text("Map columns and labels").click()
    mapping.get_by_label("Label 1").select_option("B")
    mapping.get_by_label("Label 2").select_option("M")
    try_again(page)
    expect_outcomes(page, tn=71, fn=5, fp=4, tp=34)
    assert "0.9211" in download(page, "Download the report")[1]
    assert len(download(page, "Download the predictions")[1].splitlines()) == 115
    page.locator("#model").select_option("qda-likelihood")
    expect_outcomes(page, tn=69, fn=5, fp=6, tp=34)

    use_sample(page)  # a mapping belongs to its file
    expect(page.locator("#file-name")).to_have_text("wdbc_test.csv")
    expect_statistic(page, "accuracy", 0.9035088)


def test_a_file_in_the_wrong_units_goes_on_only_when_told_to(visit, server):
    page = visit(server.url, refusals=[422])
    choose_file(page, HEADER.replace("radius_mean", "x").replace("area_mean", "radius_mean") + "".join(ROWS))
    expect(page.locator("#file-problem")).to_contain_text("radius_mean")
    page.get_by_label("Go on although the file is unlike the training data").check()
    try_again(page)
    expect(page.locator("#evaluation-rows")).to_contain_text("114 atypical")
    expect(page.locator("#roc .handle")).to_be_visible()


def test_names_on_the_wrong_columns_can_be_mapped(visit, server):
    page = visit(server.url, refusals=[422])
    names = HEADER.split(",")
    radius, area = names.index("radius_mean"), names.index("area_mean")
    names[radius], names[area] = names[area], names[radius]
    choose_file(page, ",".join(names) + "".join(ROWS))
    expect(page.locator("#file-problem")).to_contain_text("go on with the box “Go on although")
    page.locator("#mapping").get_by_label("radius_mean").fill("area_mean")
    try_again(page)
    expect_outcomes(page, tn=71, fn=5, fp=4, tp=34)


def test_nothing_comes_from_a_model_that_was_reloaded_behind_the_page(visit, tmp_path):
    (tmp_path / "rows.csv").write_bytes((ROOT / "data/wdbc_train.csv").read_bytes())
    spec = 'data = "rows.csv"\ntarget = "diagnosis"\nfeatures = ["radius_mean"]\npositive = "M"\n'
    (tmp_path / "mine.toml").write_text(spec + 'kind = "lda"')
    with serving("--models", tmp_path, "--workers", 1) as server:
        page = visit(server.url)
        choose_file(page, TEST_FILE.read_text())
        expect(page.locator("#roc .handle")).to_be_visible()
        saved = []
        page.on("download", lambda started: saved.append(started))
        (tmp_path / "mine.toml").write_text(spec + 'kind = "qda"')
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.client.get("/models/mine").json()["kind"] == "qda")
        page.get_by_label("Column to add").fill("area_mean")
        for name in ("Add", "Download the report", "Download the predictions"):
            button(page, name).click()
        expect(page.get_by_text("The model mine has changed on the service")).to_have_count(3)
        expect(page.locator("#compare table")).to_have_count(0)
        assert saved == []


def test_a_comparison_fits_a_phone_and_no_p_value_is_zero(visit, server):
    page = visit(server.url, viewport={"width": 360, "height": 700})
    choose_file(page, HEADER + "".join(ROWS) * 50)
    page.get_by_label("Column to add").fill("symmetry_mean")
    button(page, "Add").click()
    expect(page.locator("#compare td").last).to_have_text("< 1e−300")
    hidden = "nodes => nodes.map((node) => node.scrollWidth - node.clientWidth)"
    assert page.locator("#compare .scroll").evaluate_all(hidden) == [0, 0]
    page.get_by_text("Every statistic, and what it means").click()
    expect(page.locator("#evaluation-statistics")).to_contain_text("< 1e−300")


def test_a_bad_file_leaves_nothing_of_the_last_one(visit, server):
    page = visit(server.url, refusals=[422])
    use_sample(page)
    choose_file(page, HEADER + "".join(ROWS) + re.sub(",[^,]*", ",oops", ROWS[0], count=1))
    expect(page.locator("#file-problem")).to_contain_text("116")
    expect(page.locator("#threshold")).to_be_hidden()
    expect(page.locator("#evaluation")).to_be_hidden()
    expect(button(page, "Download the report")).to_be_disabled()


def test_a_file_without_labels_still_gives_predictions(visit, server):
    page = visit(server.url, refusals=[422])
    choose_file(page, "".join(line.partition(",")[2] for line in [HEADER, *ROWS]))
    expect(page.locator("#file-problem")).to_contain_text("diagnosis")
    assert len(download(page, "Download the predictions")[1].splitlines()) == 115


def test_a_file_of_one_class_has_statistics_but_no_curve(visit, server):
    page = visit(server.url, refusals=[422])
    choose_file(page, HEADER + "".join(row for row in ROWS if row.startswith("M")))
    expect_statistic(page, "sensitivity", 34 / 39)
    expect(page.locator("#evaluation [data-statistic=specificity] dd")).to_have_text("–")
    expect(page.locator("#curve-problem")).to_contain_text("Every row is 'M'")


def test_models_and_columns_are_compared(visit, server):
    page = visit(server.url, refusals=[422])
    use_sample(page)
    compare = page.locator("#compare")
    compare.get_by_label("lda", exact=True).check()
    expect(compare.locator("tr", has_text="lda − qda")).to_have_text("lda − qda0.00210.4040")
    compare.get_by_label("Column to add").fill("no such")
    button(compare, "Add").click()
    expect(page.locator("#compare-problem")).to_contain_text("'no such'")
    expect(compare.locator("table")).to_have_count(0)
    compare.get_by_label("no such", exact=True).uncheck()
    compare.get_by_label("Column to add").fill("perimeter_se")
    button(compare, "Add").click()
    expect(page.locator("#compare-roc .line")).to_have_count(3)
    for model in ("lda", "qda"):
        compare.get_by_label(model, exact=True).uncheck()
    area = server.client.post("/roc?score=perimeter_se", content=TEST_FILE.read_bytes()).json()["curves"][0][
        "auc"
    ]
    expect(compare.locator("tbody td:nth-child(2)")).to_have_text([f"{area['value']:.4f}"])
    compare.get_by_label("Positive end of perimeter_se").select_option("lower")
    expect(compare.locator("tbody th")).to_contain_text("lower is positive")
    expect(compare.locator("tbody td:nth-child(2)")).to_have_text([f"{1 - area['value']:.4f}"])
