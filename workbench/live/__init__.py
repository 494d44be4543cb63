"""What runs beside a live agent. Nothing here imports pandas, Altair or Jupyter until a table is asked for."""
