"""The languages of `code`: their files' names, and what their grammars call things."""

from __future__ import annotations

import re
from collections import Counter
from typing import Literal, NamedTuple

LanguageName = Literal["python", "javascript", "typescript", "tsx", "go", "rust", "java", "c"]


class Language(NamedTuple):
    """Each string is a list of words. The last three list types of tree-sitter's nodes."""

    extensions: str
    grammar: str  # the module, and its function that gives the grammar
    functions: str
    types: str  # the other definitions
    preambles: str  # what belongs to the definition below it


_SCRIPT_FUNCTIONS = (
    "function_declaration generator_function_declaration method_definition "
    "function_expression generator_function arrow_function"
)
_TYPESCRIPT = (
    _SCRIPT_FUNCTIONS,
    "class_declaration abstract_class_declaration class interface_declaration enum_declaration "
    "type_alias_declaration internal_module module",
    "comment decorator",
)

LANGUAGES: dict[str, Language] = {
    "python": Language(
        ".py .pyi .pyw",
        "tree_sitter_python language",
        "function_definition",
        "class_definition",
        "comment decorator",
    ),
    "javascript": Language(
        ".js .jsx .mjs .cjs",
        "tree_sitter_javascript language",
        _SCRIPT_FUNCTIONS,
        "class_declaration class",
        "comment decorator",
    ),
    "typescript": Language(
        ".ts .mts .cts", "tree_sitter_typescript language_typescript", *_TYPESCRIPT
    ),
    "tsx": Language(".tsx", "tree_sitter_typescript language_tsx", *_TYPESCRIPT),
    "go": Language(
        ".go",
        "tree_sitter_go language",
        "function_declaration method_declaration func_literal",
        "type_spec",
        "comment",
    ),
    "rust": Language(
        ".rs",
        "tree_sitter_rust language",
        "function_item function_signature_item macro_definition",
        "impl_item trait_item mod_item struct_item enum_item union_item",
        "line_comment block_comment attribute_item",
    ),
    "java": Language(
        ".java",
        "tree_sitter_java language",
        "method_declaration constructor_declaration compact_constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration "
        "annotation_type_declaration",
        "line_comment block_comment",
    ),
    "c": Language(
        ".c .h",
        "tree_sitter_c language",
        "function_definition preproc_function_def",
        "struct_specifier union_specifier enum_specifier",
        "comment",
    ),
}

MARKDOWN_EXTENSIONS = (".md", ".markdown", ".mdx", ".mdown", ".mkd", ".qmd", ".rmd")
LANGUAGE_OF_EXTENSION = {
    extension: name for name, one in LANGUAGES.items() for extension in one.extensions.split()
}

_SAMPLE_CHARS = 16_000
# How lines start in each language. They only order the grammars, and a parse decides.
_LINE_STARTS = {
    "python": r"(?:async )?def \w+\(|class \w+[(:]|from \S+ import|import [\w.]+\r?$|elif |self\.",
    "go": r"package \w+\r?$|func[ (]|type \w+ (?:struct|interface)|[\w, ]{1,40} := ",
    "rust": r"(?:pub\S* )?(?:async )?fn |pub[ (]|impl[ <]|use \w+::|let mut |#!?\[",
    "java": r"(?:package|import) [\w.*]+;|@Override|(?:public|private|protected) \S+ \w[^:\n]*$",
    "c": r"# ?(?:include|define|ifn?def|endif)\b|typedef |(?:static )?(?:void|int|char|struct) ",
    "javascript": r"(?:async )?function\b|(?:const|let|var|export|import) |module\.exports",
}
# The parameters, perhaps a type or a comment, and a body.
_SCRIPT_SIGN = r"=>|\)\s*+(?:\{|(?::|/[/*])[^{]{0,2000}+\{)"
_FUNCTION_SIGNS = {
    "python": r"def[\s\\]++[^\s(\[]{1,500}+[\s\\]*+[(\[]",
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT_SIGN),
    "go": r"\bfunc\b",
    "rust": r"\bfn\b|macro_rules!",
}


def likely_languages(text: str) -> list[str]:
    """All the languages, with those first whose typical lines the text has most of.

    >>> likely_languages("package main\\nfunc main() {}")[0]
    'go'
    """
    pattern = "|".join(f"(?P<{name}>{start})" for name, start in _LINE_STARTS.items())
    lines = re.finditer(rf"^[ \t]*+(?:{pattern})", text[:_SAMPLE_CHARS], re.MULTILINE)
    counts = Counter(line.lastgroup for line in lines)
    counts["typescript"] = counts["tsx"] = counts["javascript"]
    return sorted(LANGUAGES, key=lambda name: -counts[name])


def may_have_function(text: str, language: str) -> bool:
    """False only if the text lacks what every function of the language has.

    >>> may_have_function("A function (of x) has no body.", "javascript")
    False
    """
    return re.search(_FUNCTION_SIGNS.get(language, ""), text) is not None
