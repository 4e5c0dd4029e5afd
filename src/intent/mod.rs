//! Policy files and orchestrators' exports to requests, and who tracks what.
