"""Our songs under the ids of a Subsonic server, such as Navidrome."""
