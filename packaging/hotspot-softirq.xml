<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-perf-data">
    <comment>perf recording</comment>
    <magic priority="80">
      <match type="string" offset="0" value="PERFILE2"/>
    </magic>
    <glob pattern="perf.data"/>
  </mime-type>
</mime-info>
