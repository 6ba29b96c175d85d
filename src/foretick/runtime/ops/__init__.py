"""What an operator runs beside a server: a console, metrics and Agones."""
