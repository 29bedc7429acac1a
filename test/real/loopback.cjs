// server-everything listens on every interface and has no option for that. This
// preload keeps it on loopback, on a free port, and prints the address.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    const { address, port } = this.address();
    console.log(`http://${address}:${port}`);
  });
};
