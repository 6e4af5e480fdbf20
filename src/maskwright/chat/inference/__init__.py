"""Works out a family's description from its template.

`probes` renders replies that differ in one thing, and cuts them into `atoms`. From the differences, `reasoning` reads
the thinking markers, `parameters` the ways in which arguments may be written, and `layout` all that surrounds them.
What they propose counts only once it has passed the `trial`.
"""
