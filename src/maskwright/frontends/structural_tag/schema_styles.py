"""The values of `style` in a structural tag's `json_schema`, other than plain JSON."""

from __future__ import annotations

from maskwright.frontends.structural_tag.parameters import ParameterStyle


def dsml_parameters(tag: str) -> ParameterStyle:
    """DeepSeek's parameters. `tag` is `｜DSML｜` and the tag's name, with or without a space between."""
    return ParameterStyle(f'~\n<{tag} name="', '" string="', f"</{tag}>", 'true">', 'false">')


GLM_PARAMETERS = ParameterStyle("~<arg_key>", "</arg_key>~<arg_value>", "</arg_value>")

SCHEMA_STYLES = {
    "qwen_xml": ParameterStyle("~\n<parameter=", ">", "</parameter>", python_words=True),
    "minimax_xml": ParameterStyle('~\n<parameter name="', '">', "</parameter>"),
    "deepseek_xml": dsml_parameters("｜DSML｜parameter"),
    "deepseek_v4_1_xml": dsml_parameters("｜DSML｜ parameter"),
    "glm_xml": GLM_PARAMETERS,
    "kimi_k3_xml": ParameterStyle(
        '~<|open|>argument key="', '" type="', "<|close|>argument<|sep|>", 'string"<|sep|>', '$type"<|sep|>'
    ),
}
