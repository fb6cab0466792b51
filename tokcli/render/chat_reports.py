"""A conversation and its prompts, as JSON."""

from collections.abc import Sequence
from typing import Any

from tokcli.engine.documents.blocks import Location
from tokcli.tools.chat.breakdown import Breakdown
from tokcli.tools.chat.input.conversation import Conversation, text_of, with_arguments
from tokcli.tools.chat.model import ChatModel


def request(conversation: Conversation) -> dict[str, Any]:
    """In OpenAI's shape."""
    tools = {"tools": conversation.tools} if conversation.tools else {}
    return {"messages": with_arguments(conversation.messages, as_text=True), **tools}


def as_json(
    location: Location,
    conversation: Conversation,
    models: Sequence[ChatModel],
    found: Sequence[Breakdown],
) -> dict[str, Any]:
    results = [_result(conversation, *pair) for pair in zip(models, found, strict=True)]
    return (results[0] if len(results) == 1 else {"results": results}) | location.to_dict("input")


def _result(conversation: Conversation, model: ChatModel, found: Breakdown) -> dict[str, Any]:
    prompt = found.prompt
    return {
        "text": prompt and prompt.rendering.text,
        "ids": prompt and prompt.tokens.ids,
        "assistant_mask": found.mask,
        "tokens": found.tokens,
        "content_tokens": found.content,
        "overhead_tokens": found.overhead,
        "messages": [
            {
                "role": counts.role,
                "content": text_of(message),
                "content_tokens": counts.content,
                "overhead_tokens": counts.overhead,
            }
            for message, counts in zip(conversation.messages, found.messages, strict=True)
        ],
        "estimate": model.estimate is not None,
        "template": model.template_name,
        "name": model.tokenizer.name,
        "tokenizer": model.tokenizer.fingerprint,
    }
