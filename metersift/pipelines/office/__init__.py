"""What the office sees and does in the web app. None of it takes the workspace's lock."""
