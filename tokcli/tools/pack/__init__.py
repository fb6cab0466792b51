"""From a data set to the shards that trainers read.

`api` checks the arguments and starts a `job`, which follows a `plan` of work units. For each
unit, `packer` writes the shards, and then a unit record in the `checkpoint`. Once every unit has a
record, `finish` makes the `manifest`, and `outcome` makes the result. `output` knows the job's
files, and `resume` decides which of an earlier run's are kept. `verification` checks shards, and
`reader` decodes them.

Shuffled, mixed and limited shards, Parquet and nanoGPT's files depend on all of the input. For
those a unit writes runs in place of shards, and `finish` has `merge/` write the shards from them.

A unit's files depend on nothing but the unit and the options, so it does not matter which process
makes them, in which order, or how often.
"""
