import base64
import hashlib
from html.parser import HTMLParser

from gdaserve.reports import html, wording
from tests.reports.examples import HOSTILE, of_counts, of_model, of_score


class Page(HTMLParser):
    def __init__(self, evaluation, curves=()):
        super().__init__()
        self.tags, self.pieces, self.style = [], [], ""
        self.feed(html.render(evaluation, curves).encode().decode())
        self.text = " ".join(" ".join(self.pieces).split())
        sources = [attributes["src"] for tag, attributes in self.tags if tag == "img"]
        self.pictures = [base64.b64decode(source.split(",")[1]).decode() for source in sources]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag == "style" and not self.style:
            self.style = data
        else:
            self.pieces.append(data)


def test_it_holds_the_model_the_rows_every_statistic_and_the_notes():
    evaluation, curves = of_model(threshold=0.2, notes=["Line 7 has no label."])
    page = Page(evaluation, curves)
    metrics = evaluation["metrics"] | wording.calibration_line(evaluation)
    for each in wording.statistics(metrics):
        parts = [
            each.label,
            wording.reading(each.name, metrics[each.name]),
            wording.interval(metrics[each.name]),
        ]
        assert " ".join(filter(None, [*parts, each.meaning])) in page.text
    for words in ("model 'qda'", "3f2a9c1d5e7b", "150 used", "Found 74 of 75 cases", "Line 7 has no label."):
        assert words in page.text
    last = evaluation["calibration"]["bins"][-1]
    assert f"0.9 to 1 {last['rows']} {last['predicted']:.4f}" in page.text
    assert "0.5 {:.4f} 0.0000".format(evaluation["net_benefit"]["model"][49]) in page.text
    assert len(page.pictures) == 5
    assert "Decisions in this report" in page.pictures[0]
    assert "log-odds −1.386" in page.pictures[2]


def test_the_policy_allows_the_one_style_and_nothing_is_fetched():
    page = Page(*of_score([1, 2, 3, 4], [0, 1, 0, 1], 2))
    digest = base64.b64encode(hashlib.sha256(page.style.encode()).digest()).decode()
    assert html.CONTENT_SECURITY_POLICY.startswith(f"default-src 'none'; style-src 'sha256-{digest}';")
    assert (
        "meta",
        {"http-equiv": "Content-Security-Policy", "content": html.CONTENT_SECURITY_POLICY},
    ) in page.tags
    for _, attributes in page.tags:
        assert "style" not in attributes
        assert attributes.get("src", attributes.get("href", "data:")).startswith("data:")
    assert len(page.pictures) == 3


def test_users_text_stays_text():
    evaluation, curves = of_model(HOSTILE, None, name=HOSTILE[0], notes=HOSTILE, target=HOSTILE[6])
    page = Page(evaluation, curves)
    tags = [tag for tag, _ in page.tags]
    assert ("script" in tags, tags.count("style")) == (False, 1)
    assert page.text.isprintable()
    for name in (*HOSTILE[:3], HOSTILE[6]):
        assert name in page.text
    assert "Macro average" in page.text
    assert len(page.pictures) == 3 + len(HOSTILE)


def test_many_classes_list_their_mistakes():
    counts = [[5 * (row == column) for column in range(20)] for row in range(20)]
    counts[3][0], counts[7][0] = 1, 2
    page = Page(of_counts(counts, [f"c{number}" for number in range(20)], None))
    assert "Mistaken for c0 8 5 5 c7 (2), c3 (1) c1 5 5 5" in page.text


def test_one_class_of_ready_made_predictions_has_reasons_and_no_plot():
    evaluation = of_counts([[0, 0], [0, 10]])
    page = Page(evaluation)
    assert evaluation["metrics"]["specificity"]["reason"] in page.text
    assert page.pictures == []
