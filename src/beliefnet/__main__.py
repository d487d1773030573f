from beliefnet.cli.main import main

raise SystemExit(main())
