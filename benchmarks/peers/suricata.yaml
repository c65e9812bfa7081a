%YAML 1.1
---
# Suricata as a flow meter, set up for speed: no rules, no checksums, and tables large enough never to overflow.
# It names each flow's service from the first payloads, as Redshank does, but reassembles and parses no further.
# It drops packets that the snaplen has cut, so on such a capture it does less work than the other meters.
runmode: single  # on two cores this beats autofp, as the flow log is written by threads of its own
max-pending-packets: 4096
pcap-file:
  checksum-checks: no
stats:
  enabled: no
unix-command:
  enabled: no
flow:
  memcap: 2gb
  hash-size: 1048576
stream:
  memcap: 2gb
  checksum-validation: no
  reassembly:
    memcap: 2gb
    depth: 2kb
app-layer:
  protocols:
    dns:
      tcp: {enabled: detection-only}
      udp: {enabled: detection-only}
    http: {enabled: detection-only}
    ssh: {enabled: detection-only}
    tls: {enabled: detection-only}
outputs:
  - eve-log:
      enabled: yes
      filetype: regular
      filename: eve.json
      types: [flow]
