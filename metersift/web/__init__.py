"""The web app, for crews, the dispatcher and the office. `app.create_app` puts it together.

It reaches the workspace only through pipelines, and never takes the workspace's lock.
"""
