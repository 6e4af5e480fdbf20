from maskwright.cli import main
from tests.chat.families import PLAIN_TEMPLATE, make_chat
from tests.chat.test_segments import chat_with


def test_it_shows_what_was_found(tmp_path, capsys):
    chat_with("wrapped").tokenizer.save_pretrained(tmp_path)
    assert main(["inspect", str(tmp_path)]) == 0
    size, stops, controls, *rest = capsys.readouterr().out.splitlines()
    assert size.startswith("Vocabulary size: ") and stops.endswith(' "<|end|>"') and '"<|turn|>", ' in controls
    assert rest == [
        "Tool style: inferred (inferred from the template)",
        'Thinking markers: "<t>" ... "</t>"',
        'Answer markers: "<a>" ... "</a>"',
        "Sample call:",
        '<c>get_weather:{"city": "Oslo", "days": 2}</c>',
    ]


def test_it_says_why_a_style_is_the_default(tmp_path, capsys):
    make_chat(PLAIN_TEMPLATE).tokenizer.save_pretrained(tmp_path)
    assert main(["inspect", str(tmp_path)]) == 0
    assert "generic (the default, as the template has no tools)\nThinking markers: none" in capsys.readouterr().out
    assert main(["inspect", str(tmp_path), "--tool-style", "yaml"]) == 2
