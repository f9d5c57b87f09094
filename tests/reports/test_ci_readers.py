"""What CI systems make of the reports."""

from xml.etree import ElementTree


def test_junit_has_each_message_as_text_too(project):
    root = ElementTree.fromstring(project.scores(a="pf pf", b="pe")("diff", "v1", "v2", "--format", "junit").out)
    elements = [*root.iter("failure"), *root.iter("error")]
    assert len(elements) == 4
    assert all(element.text.startswith(element.get("message")) for element in elements)
    assert "Broke: a1, a2" in elements[0].text
