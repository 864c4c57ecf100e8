// Loaded into every Node process of a check. This file must parse in any version.
"use strict";
if (parseInt(process.versions.node, 10) >= 16) require("./recognise.cjs");
