"""`tokcli.trim`: drops the tokens that a corpus does not need, and their rows in a model.

`corpus` counts the IDs that the text uses, and `required` finds those that stay whatever it uses.
`selection` chooses from both, asking `pieces` what a token is made of. `api` renumbers the
tokenizer, and verifies and writes it.
"""
