// Runs before each server that is written for Node.

const net = require("node:net");

// The everything server names no host, and so would listen on every interface.
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, onListening) {
  this.once("listening", () => {
    const bound = this.address();
    console.log(`bound ${bound.address}:${bound.port}`);
  });
  return listen.call(this, Number(port), "127.0.0.1", onListening);
};

// It also writes the time into its resources, even inside base64.
Date.prototype.toLocaleTimeString = () => "noon";
