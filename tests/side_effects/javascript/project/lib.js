const fs = require("node:fs");
const os = require("node:os");

class Repo {
  constructor() {
    this._rows = {};
  }

  save(key, value) {
    this._rows[key] = value;
  }
}

const store = new Map();
const repo = new Repo();

exports.get = (key) => store.get(key) ?? repo._rows[key];

exports.add = (key, value) => {
  store.set(key, value.trim());
  return key.length;
};

exports.keep = (key, value) => {
  repo.save(key, value.trim());
  return key.length;
};

exports.check = (owner, user) => {
  if (owner !== user) throw Object.assign(new Error("not yours"), { status: 403 });
  return user;
};

exports.save = (text) => {
  fs.writeFileSync(`${os.tmpdir()}/lib-${process.pid}.txt`, text.trim());
  fs.rmSync(`${os.tmpdir()}/lib-${process.pid}.txt`);
  return text.length;
};

exports.later = (count, done) => {
  setTimeout(done, count * 2);
  return count;
};

exports.adder = (count) => {
  const base = count * 2;
  return { count, add: (more) => more + base };
};

exports.choose = (mode) => {
  process.env.MODE = mode.trim();
  return mode.length;
};
