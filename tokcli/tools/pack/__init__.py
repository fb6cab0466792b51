"""From a data set to the shards that trainers read.

`api` checks the arguments and starts a `job`, which divides the input into work units. For each
unit, `packer` writes the shards, and then a unit record in the `checkpoint`. Once every unit has a
record, the job writes the `manifest`. `verification` checks shards, and `reader` decodes them.

A unit's shards depend on nothing but the unit and the options, so it does not matter which process
makes them, in which order, or how often.
"""
