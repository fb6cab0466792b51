"""The one writer of model folders. It changes what it must, and carries over the rest.

    Spec + Source ▶ writer.folder_files ▶ bytes by name ▶ writer.save_folder, or beside weights

`source` holds what the old folder said. From that, `settings` and `tokenizer_class` make
tokenizer_config.json, and `model_config` the model's own configs. `destination` deals with what the
new folder already holds.
"""
