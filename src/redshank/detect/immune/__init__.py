"""Two immune systems for a network: one reacts to what is strange, the other to what does damage.

`tissue` gives each flow to the home host that it concerns. `negative_selection` turns flows into `triples` and shows
them to a `repertoire` of detectors. `dendritic_cells` reads `signals` of danger and safety in each tissue.
"""
