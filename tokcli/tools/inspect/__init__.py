"""How one tokenizer cuts a text, and why."""
