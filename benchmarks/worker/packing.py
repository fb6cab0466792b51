"""The pipeline that a peer's user would write to do the job of `tokcli pack`."""

import os


def datatrove(records: str, tokenizer: str, folder: str) -> None:
    """One task, whose batches `tokenizers` spreads over the threads. Shuffling is turned off."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens.tokenizer import DocumentTokenizer

    reader = JsonlReader(os.path.dirname(records), glob_pattern=os.path.basename(records))
    writer = DocumentTokenizer(folder, tokenizer, eos_token="!", shuffle_documents=False)
    LocalPipelineExecutor([reader, writer], logging_dir=os.path.join(folder, "logs")).run()
