"""Random calls of a tokenizer, and the check that two tokenizers answer them alike."""

from tests.compat.transformers.families import details, outcome, typed

_CHOICES = {
    "add_special_tokens": [False],
    "padding": [True, True, "max_length", "longest"],
    "truncation": [True, True, True, "only_first", "only_second", False],
    "stride": [1, 2, 5],
    "pad_to_multiple_of": [0, 2, 8],
    "padding_side": ["left", "right"],
    "return_tensors": ["np"],
    "return_token_type_ids": [True, True, False],
    "return_attention_mask": [True, False],
    "return_overflowing_tokens": [True],
    "return_special_tokens_mask": [True],
    "return_offsets_mapping": [True],
    "return_length": [True],
}


def random_call(draw, text):
    """The arguments and options of a call, whose strings come from `text()`."""
    options = {key: draw.choice(values) for key, values in _CHOICES.items() if draw.random() < 0.4}
    if options.get("truncation") or options.get("padding") == "max_length" or draw.random() < 0.2:
        options["max_length"] = draw.choice([1, 3, 8, 13, 16, 16, 24, 32, 64])
    if draw.random() < 0.1:
        options["split_special_tokens"] = True
    sequence = text
    if draw.random() < 0.2:
        options["is_split_into_words"] = True

        def sequence():
            return text().split(" ")

    size = draw.choice([None, 1, 2, 5])
    arguments = [
        sequence() if size is None else [sequence() for _ in range(size)]
        for _ in range(draw.choice([1, 1, 2]))
    ]
    if size and len(arguments) == 2 and draw.random() < 0.3:
        arguments = [list(zip(*arguments, strict=True))]
    return arguments, options


def check_call(stock, fast, arguments, options):
    def use(tokenizer):
        tokens = tokenizer(*arguments, **options).tokens()
        batch = tokenizer(*arguments, **options)
        return typed(batch), tokens, details(batch)

    assert outcome(fast, use) == outcome(stock, use), (arguments, options)
