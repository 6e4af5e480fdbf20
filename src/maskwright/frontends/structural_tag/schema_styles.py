"""The values of `style` in a structural tag's `json_schema` that write an object as tagged parameters."""

from __future__ import annotations

from maskwright.frontends.structural_tag.nested import NestedStyle
from maskwright.frontends.structural_tag.parameters import ParameterStyle


def dsml_parameters(tag: str) -> ParameterStyle:
    """DeepSeek's parameters. `tag` is `｜DSML｜` and the tag's name, with or without a space between."""
    return ParameterStyle(f'~\n<{tag} name="', '" string="', f"</{tag}>", 'true">', 'false">')


GLM_PARAMETERS = ParameterStyle("~<arg_key>", "</arg_key>~<arg_value>", "</arg_value>")

_MINIMAX = "]<]minimax[>["

XML_STYLES: dict[str, ParameterStyle | NestedStyle] = {
    "qwen_xml": ParameterStyle("~\n<parameter=", ">", "</parameter>", python_words=True),
    "minimax_xml": ParameterStyle('~\n<parameter name="', '">', "</parameter>"),
    "deepseek_xml": dsml_parameters("｜DSML｜parameter"),
    "deepseek_v4_1_xml": dsml_parameters("｜DSML｜ parameter"),
    "glm_xml": GLM_PARAMETERS,
    "kimi_k3_xml": ParameterStyle(
        '~<|open|>argument key="', '" type="', "<|close|>argument<|sep|>", 'string"<|sep|>', '$type"<|sep|>'
    ),
    "cohere_xml": NestedStyle(
        ParameterStyle('~<cofl:value name="', '"', "</cofl:value>", ' type="raw">', ' type="json">'),
        before_item="~<cofl:value",
        object_label=' type="dict">',
        array_label=' type="list">',
    ),
    "minimax_m3_xml": NestedStyle(
        ParameterStyle(f"~{_MINIMAX}<", ">", _MINIMAX), before_item=f"~{_MINIMAX}<item>", item_name="item"
    ),
}
