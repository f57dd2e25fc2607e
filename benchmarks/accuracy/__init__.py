"""The accuracy gate: labelled footage and altered copies of it, scored with weights fitted on the rest."""
