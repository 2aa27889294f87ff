// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
// hello.c, for Node.
for (const [name, addresses] of Object.entries(require("os").networkInterfaces()))
	for (const { address } of addresses.filter((one) => !one.address.includes(":")))
		console.log(name, address);

const server = require("net").createServer((client) => {
	client.end(client.remoteAddress.replace("::ffff:", ""), () => process.exit());
});
server.listen(7000, () => console.log("ready"));
