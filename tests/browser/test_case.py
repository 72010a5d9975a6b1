import re

import pytest
from playwright.sync_api import expect

from tests.browser.visits import PHONE, button, use_example


def field(page, name):
    return page.locator("#case").get_by_label(name, exact=True)


def type_case(page, *values):
    for name, value in zip(["radius_mean", "texture_mean", "smoothness_mean"], values, strict=True):
        field(page, name).fill(value)


def test_a_typed_case_gets_posteriors_and_contributions_that_add_up(visit, server):
    page = visit(server.url, "/?model=lda")
    type_case(page, "20.29", "14.34", "0.1003")
    expect(page.locator("#verdict .bars tr")).to_have_text(["M97.93%", "B2.07%"])
    texts = page.locator("#reasons td:last-child").all_inner_texts()
    *parts, total = (float(text.replace("−", "-")) for text in texts)
    assert total == 3.86
    assert sum(parts) == pytest.approx(total, abs=0.02)
    radius, texture = (page.locator("#reasons .bar").nth(at).bounding_box() for at in (0, 1))
    assert texture["x"] + texture["width"] == pytest.approx(radius["x"], abs=1)
    assert texture["width"] / radius["width"] == pytest.approx(-parts[1] / parts[0], abs=0.02)


def test_only_the_values_that_were_typed_are_answered_for(visit, server):
    page = visit(server.url, "/?model=auto")
    expect(page.locator("#verdict")).to_contain_text("there is no answer")
    type_case(page, "11", "14.34", "0.08")
    row = dict.fromkeys(server.client.get("/models/auto").json()["features"])
    row |= {"radius_mean": 11, "texture_mean": 14.34, "smoothness_mean": 0.08}
    answer = server.client.post("/predict?model=auto", json={"instances": [row]}).json()["predictions"][0]
    expect(page.locator("#verdict .bars tr").first).to_have_text(f"B{answer['posteriors']['B']:.2%}")
    use_example(page)
    assert page.locator("#case-fields").evaluate("node => node.scrollHeight - node.clientHeight") == 0
    button(page, "Clear").click()
    expect(page.locator("#case-fields input:placeholder-shown")).to_have_count(30)
    expect(page.locator(".verdict")).to_have_count(0)


def test_another_model_answers_for_the_same_case(visit, server):
    page = visit(server.url, "/?model=lda")
    type_case(page, "11", "14.34", "0.08")
    expect(page.locator(".verdict")).to_have_text("B")
    with page.expect_response(
        lambda response: '"model":"qda"' in (response.request.post_data or "")
    ) as answer:
        page.locator("#model").select_option("qda")
    assert list(answer.value.request.post_data_json["instances"][0].values()) == [11, 14.34, 0.08]
    expect(field(page, "radius_mean")).to_have_value("11")
    expect(page.locator(".verdict")).to_have_text("B")


def test_a_wider_models_values_last_only_while_the_case_is_the_same(visit, server):
    page = visit(server.url, "/?model=qda-full")
    use_example(page)

    def pick(model, features):
        page.locator("#model").select_option(model)
        expect(page.locator("#case-fields input")).to_have_count(features)

    pick("lda", 3)
    pick("qda-full", 30)
    expect(page.locator("#case-fields input:placeholder-shown")).to_have_count(0)
    pick("lda", 3)
    field(page, "radius_mean").fill("11")
    pick("qda-full", 30)
    expect(page.locator("#verdict")).to_contain_text("The answer rests on the other 3 features.")


def test_a_phone_gets_the_usual_range_a_keypad_and_the_answer_in_view(visit, server):
    page = visit(server.url, "/?model=qda-full", **PHONE)
    low, high = server.client.get("/models/qda-full").json()["usual"]["radius_mean"]
    radius = field(page, "radius_mean")
    expect(radius).to_have_accessible_description(f"Usually {low:.3g} to {high:.3g}")
    expect(radius).to_have_attribute("inputmode", "decimal")
    radius.fill("11")
    expect(page.locator(".verdict")).not_to_be_in_viewport()
    radius.press("Enter")
    expect(page.locator(".verdict")).to_be_in_viewport()


def test_a_request_that_hangs_is_given_up(page):
    page.clock.install()
    use_example(page)
    held = []
    page.route("**/predict", lambda route: held.append(route), times=1)
    with page.expect_request("**/predict"):
        field(page, "radius_mean").fill("9")
    page.clock.fast_forward(31_000)
    expect(page.locator("#case-problem")).to_contain_text("has not answered for 30 seconds")
    expect(page.locator(".verdict")).to_have_count(0)
    held[0].continue_()
    button(page.locator("#case"), "Try again").click()
    expect(page.locator(".verdict")).to_have_text("B")


def test_large_contributions_are_rounded_alike(page):
    use_example(page)
    for smoothness, shape, step in [("10", r"[+−]?\d+", 1), ("1e5", r"0\.00|[+−]\d\.\d\de12", 1e10)]:
        field(page, "smoothness_mean").fill(smoothness)
        cells = page.locator("#reasons td:last-child")
        expect(cells).to_have_text([re.compile(f"^({shape})$")] * 5)
        *parts, total = (float(text.replace("−", "-")) for text in cells.all_inner_texts())
        assert sum(parts) == pytest.approx(total, abs=2 * step)


def test_an_atypical_case_is_warned_of_and_its_field_marked(page):
    use_example(page)
    field(page, "smoothness_mean").fill("100")
    expect(page.locator("#verdict")).to_contain_text("This case is atypical")
    expect(page.locator("input.atypical")).to_have_accessible_name("smoothness_mean")
    expect(field(page, "smoothness_mean")).to_have_accessible_description(
        re.compile("^Makes the case atypical")
    )
    use_example(page)
    expect(page.locator("input.atypical")).to_have_count(0)
    expect(page.locator(".verdict")).to_have_text("M")
    expect(page.locator("#verdict")).not_to_contain_text("atypical")


def test_an_empty_field_is_not_measured(page):
    use_example(page)
    with page.expect_request(lambda request: "null" in (request.post_data or "")) as sent:
        field(page, "texture_mean").fill(" ")
    assert sent.value.post_data_json["instances"][0]["texture_mean"] is None
    expect(page.locator("#verdict")).to_contain_text("Not measured: texture_mean")
    type_case(page, "", "", "")
    expect(page.locator("#verdict")).to_contain_text("there is no answer")
    expect(page.locator("#verdict .bars tr")).to_have_count(0)


def test_what_is_not_plainly_a_number_is_never_read(visit, server):
    page = visit(server.url, locale="de-DE")
    radius = field(page, "radius_mean")
    use_example(page)
    expect(radius).to_have_attribute("inputmode", "text")  # the number keypad would have no point
    for text in [
        "1,5",
        "1,500",
        "1.5,0",
        "12abc",
        "1 5",
        "0x10",
        "1.2.3",
        "-",
        "Infinity",
        "1e999",
        "1e-999",
    ]:
        radius.fill(text)
        assert radius.get_attribute("aria-invalid") == "true", text
        assert page.locator("#case-answer").inner_text() == ""
    radius.fill("1,5")
    expect(radius).to_have_accessible_description("Write it with a decimal point and no comma, as in 1.5.")
    with page.expect_request("**/predict") as sent:
        radius.fill(" −1.5E+1 ")
    assert sent.value.post_data_json["instances"][0]["radius_mean"] == -15
    expect(page.locator("#case-problem")).to_be_empty()


def test_a_late_answer_does_not_replace_a_newer_one(page):
    use_example(page)
    held = []
    page.route("**/predict", lambda route: held.append(route), times=1)
    with page.expect_request("**/predict"):
        field(page, "radius_mean").fill("25")
    expect(page.locator("#case-answer")).to_have_attribute("aria-busy", "true")
    with page.expect_event("requestfailed"):
        field(page, "radius_mean").fill("9")
    expect(page.locator(".verdict")).to_have_text("B")
    held[0].continue_()
    expect(page.locator("#case-answer")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".verdict")).to_have_text("B")


def test_a_busy_service_clears_the_answer_and_can_be_tried_again(visit, server):
    page = visit(server.url, refusals=[503])
    use_example(page)
    page.route("**/predict", lambda route: route.fulfill(status=503, json={"detail": "Busy."}), times=1)
    field(page, "radius_mean").fill("9")
    expect(page.locator("#case-problem")).to_contain_text("Busy.")
    expect(page.locator(".verdict")).to_have_count(0)
    button(page.locator("#case"), "Try again").click()
    expect(page.locator(".verdict")).to_have_text("B")


def test_an_answer_from_another_version_of_the_model_is_not_shown(page):
    def reloaded(route):
        route.fulfill(json=route.fetch().json() | {"model": {"name": "qda", "version": "another"}})

    use_example(page)
    page.route("**/predict", reloaded)
    button(page, "Classify").click()
    expect(page.locator("#case-problem")).to_contain_text("has changed on the service")
    expect(page.locator(".verdict")).to_have_count(0)


def test_a_gap_that_is_evidence_is_among_the_reasons(visit, odd_server):
    page = visit(odd_server.url, "/?model=blanks")
    use_example(page)
    field(page, "v").fill("")
    expect(page.locator("#verdict")).to_contain_text("on the absence of v.")
    expect(page.get_by_role("rowheader", name="v (not measured)")).to_be_visible()


def test_a_text_feature_is_a_list(visit, odd_server):
    page = visit(odd_server.url, "/?model=texts")
    use_example(page)
    site = field(page, "site")
    expect(site.locator("option")).to_have_text(["not measured", "<b>west", "north", "south", "(other)"])
    site.select_option("(other)")
    expect(page.locator("#verdict")).to_contain_text("Counted as one of the rare values: site.")
    site.select_option("")
    expect(page.locator("#verdict")).to_contain_text("Not measured: site.")
    expect(page.locator("#equation-text var")).to_have_text(["u", "site=north", "site=south"])
