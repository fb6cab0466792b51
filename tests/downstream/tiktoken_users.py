"""A script that runs libraries which use tiktoken on a text, with the "stock" library or "ours".

For each it prints the result, and how many texts our engine encoded for it.
"""

import json
import os
import sys
from pathlib import Path
from unittest import mock

from tokcli.compat import tiktoken as ours
from tokcli.compat.tiktoken._bpe import CoreBpe


def langchain(text):
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    sizes = {"chunk_size": 80, "chunk_overlap": 10}
    splitter = RecursiveCharacterTextSplitter.from_tiktoken_encoder(model_name="gpt-4o", **sizes)
    return splitter.split_text(text)


def langchain_tokens(text):
    from langchain_text_splitters import TokenTextSplitter

    return TokenTextSplitter("p50k_base", chunk_size=80, chunk_overlap=10).split_text(text)


def llama_index(text):
    from llama_index.core.node_parser import SentenceSplitter

    # Unless a cache is named, LlamaIndex names the one that it comes with.
    with mock.patch.dict(os.environ):
        del os.environ["TIKTOKEN_CACHE_DIR"]
        return SentenceSplitter(chunk_size=120, chunk_overlap=10).split_text(text)


def llama_index_tokens(text):
    from llama_index.core.node_parser import TokenTextSplitter

    return TokenTextSplitter(chunk_size=80, chunk_overlap=10).split_text(text)


def chonkie(text, chunker="TokenChunker"):
    import chonkie
    import tiktoken

    chunks = getattr(chonkie, chunker)(tiktoken.get_encoding("o200k_base"), chunk_size=80)(text)
    return [(chunk.text, chunk.start_index, chunk.token_count) for chunk in chunks]


def chonkie_recursive(text):
    return chonkie(text, "RecursiveChunker")


def mistral(text):
    """Mistral's own encoder makes a custom `Encoding`."""
    from mistral_common.tokens.tokenizers import tekken

    file = Path(tekken.__file__).parents[2] / "data" / "tekken_240911.json"
    tokenizer = tekken.Tekkenizer.from_file(file)
    ids = tokenizer.encode(text, bos=True, eos=False)
    return [*ids, tokenizer.decode(ids)]


def main(library, path):
    if library == "ours":
        ours.install()
    text = Path(path).read_text(encoding="utf-8")
    users = [langchain, langchain_tokens, llama_index, llama_index_tokens]
    results = {}
    for user in [*users, chonkie, chonkie_recursive, mistral]:
        encode = CoreBpe.encode_ordinary
        with mock.patch.object(CoreBpe, encode.__name__, autospec=True, side_effect=encode) as spy:
            results[user.__name__] = {"result": user(text), "calls": spy.call_count}
    assert ("tiktoken._tiktoken" in sys.modules) == (library == "stock")
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
