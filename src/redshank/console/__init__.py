"""The web console and the JSON API, over a store.

- `app` builds the application, and `serving` listens.
- `access` decides who may do what. Every route of `pages` and `api` stands behind its guards without asking.
- `rendering` fills the templates, which may use those of the HTML report. `failures` words what went wrong.
"""
