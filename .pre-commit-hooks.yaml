- id: tokcli-count
  name: Token budget
  description: Fails when a file has more tokens than its budget allows.
  entry: tokcli count
  language: python
  types: [text]
  # One run sees all the files, so that --max-total and --max-cost mean what they say.
  require_serial: true
