"""From a data set to the shards that trainers read.

    job ▶ units ▶ for each: packing ▶ shards, then a unit record in the checkpoint ▶ manifest ▶ reading

A unit's shards depend on nothing but the unit and the options, so it does not matter which process
makes them, in which order, or how often.
"""
