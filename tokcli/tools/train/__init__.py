"""Trains a tokenizer, saves it, and reports on it.

`api.train` is the public function, and `job.run` is the whole command. Both build their config with
`settings.make_config`, and learn through `learner.from_corpus`.
"""
