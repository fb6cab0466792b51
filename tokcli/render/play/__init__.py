"""The live view of `play`: an editor, a pane for each tokenizer, and an explanation."""
