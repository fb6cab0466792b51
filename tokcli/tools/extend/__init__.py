"""Adds tokens to a tokenizer, and keeps every ID that it has.

corpus ▶ learning ▶ builder ▶ additions ▶ convert ▶ files, and with a model ▶ resize
"""
