class LabError(Exception):
    """The lab cannot do what was asked. The text is for the user and holds no password."""
