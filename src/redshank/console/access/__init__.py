"""Who may do what.

`site` knows the console's own names, and `shield` turns away requests for or from any other. `guards` finds the user
behind a session or a token. `login` has the only routes that are open, and `account` those that a viewer may post to.
"""
