"""From a conversation to the prompt that a model sees.

    input/            reads a conversation, in any of several shapes
    sandbox/          runs the template, and records each character's origin
    estimates/        takes the place of a template, for a model whose format is not public
    layouts           reuses a rendering for conversations that differ only in their texts
    special_tokens    encodes the text
    breakdown         splits the tokens into content and overhead, and makes the assistant mask
    trimming          drops the oldest turns, to fit a budget
    workers           spreads a long job over processes
    child             starts a sandbox's or a worker's process, and talks to it

A character's origin is the template, the tools or one message. Only text that the template itself
wrote may become a special token. Here that term also covers any other added token that the template
writes, such as Qwen's `<tool_call>`.
"""
