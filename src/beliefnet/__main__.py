from beliefnet.cli.main import start

start()
