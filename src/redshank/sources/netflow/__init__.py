"""NetFlow v5, v9 and IPFIX.

`framing` finds the datagrams in a buffer and the sets in those. The `collector` remembers what each exporter has
declared, and has `unpacking` follow a compiled template over each set, which gives one integer column per field.
`meaning` turns those into records, and `reader` joins their directions. Version 5 is a template that never changes.
"""
