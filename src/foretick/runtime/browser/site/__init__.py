"""`foretick web`: a game's static site. Nothing here runs the game's code.

imports     which files a script needs, and which packages
sources     where Pyodide, its packages and the ciphers come from
library     Foretick itself, plain or compiled
build       what goes into the site, and the folder that it is written to
"""


class CannotBuild(ValueError):
    """The site cannot be made. The text is one sentence for its author."""
