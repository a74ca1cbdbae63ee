"""The linkers, which rank each mention's candidates. `registry` names them all."""
