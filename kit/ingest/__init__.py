"""The stages that give a file its verdict, the parallel run, and judging or mapping what is stored again."""
