package health

import (
	"bytes"
	"encoding/xml"
	"strconv"
	"strings"

	"azrig/internal/pattern"
)

// smiLog is the part of `nvidia-smi -q -x` that is judged. Drivers rename
// fields, so some have an older and a newer form. Any may read "N/A".
type smiLog struct {
	DriverVersion string `xml:"driver_version"`
	GPUs          []gpu  `xml:"gpu"`
	// partial is set if the report is cut off. GPUs has those that could be read.
	partial bool
}

type gpu struct {
	ID      string `xml:"id,attr"`
	Product string `xml:"product_name"`
	MIG     string `xml:"mig_mode>current_mig"`
	Raw     string `xml:",innerxml"`

	RecoveryAction string `xml:"gpu_recovery_action"`
	ResetRequired  string `xml:"gpu_reset_status>reset_required"`

	ECCMode       string    `xml:"ecc_mode>current_ecc"`
	Volatile      eccCounts `xml:"ecc_errors>volatile"`
	Aggregate     eccCounts `xml:"ecc_errors>aggregate"`
	ChannelRepair string    `xml:"ecc_errors>channel_repair_pending"`
	TPCRepair     string    `xml:"ecc_errors>tpc_repair_pending"`
	Unrepairable  string    `xml:"ecc_errors>unrepairable_memory"`

	RemapPending string `xml:"remapped_rows>remapped_row_pending"`
	RemapFailure string `xml:"remapped_rows>remapped_row_failure"`

	RetiredSingle     counter `xml:"retired_pages>multiple_single_bit_retirement>retired_count"`
	RetiredDouble     counter `xml:"retired_pages>double_bit_retirement>retired_count"`
	RetirementPending string  `xml:"retired_pages>pending_retirement"`
	BlacklistPending  string  `xml:"retired_pages>pending_blacklist"`

	ClockEvents    fields `xml:"clocks_event_reasons"`
	ClockThrottles fields `xml:"clocks_throttle_reasons"`

	Fabric fabric `xml:"fabric"`

	Licence      string `xml:"vgpu_software_licensed_product>license_status"`
	LinkWidth    string `xml:"pci>pci_gpu_link_info>link_widths>current_link_width"`
	MaxLinkWidth string `xml:"pci>pci_gpu_link_info>link_widths>max_link_width"`
}

func (g gpu) String() string { return "GPU " + g.ID }

type eccCounts struct {
	SRAMCorrectable   counter `xml:"sram_correctable"`
	SRAMUncorrectable counter `xml:"sram_uncorrectable"`
	SRAMParity        counter `xml:"sram_uncorrectable_parity"`
	SRAMSECDED        counter `xml:"sram_uncorrectable_secded"`
	DRAMCorrectable   counter `xml:"dram_correctable"`
	DRAMUncorrectable counter `xml:"dram_uncorrectable"`
	SRAMExceeded      string  `xml:"sram_threshold_exceeded"`

	// Before Turing: device memory is the DRAM, and the rest of the total SRAM.
	SingleBitDRAM  counter `xml:"single_bit>device_memory"`
	SingleBitTotal counter `xml:"single_bit>total"`
	DoubleBitDRAM  counter `xml:"double_bit>device_memory"`
	DoubleBitTotal counter `xml:"double_bit>total"`
}

func (c eccCounts) sramCorrectable() counter {
	return c.SRAMCorrectable + max(0, c.SingleBitTotal-c.SingleBitDRAM)
}

func (c eccCounts) sramUncorrectable() counter {
	return c.SRAMUncorrectable + c.SRAMParity + c.SRAMSECDED + max(0, c.DoubleBitTotal-c.DoubleBitDRAM)
}

func (c eccCounts) dramUncorrectable() counter { return c.DRAMUncorrectable + c.DoubleBitDRAM }

func (c eccCounts) dram() counter { return c.DRAMCorrectable + c.SingleBitDRAM + c.dramUncorrectable() }

// counter is a number of events. Anything else, such as "N/A", counts as none.
type counter float64

func (c *counter) UnmarshalText(text []byte) error {
	if n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		*c = counter(n)
	}
	return nil
}

func (c *counter) UnmarshalJSON(text []byte) error { return c.UnmarshalText(bytes.Trim(text, `"`)) }

// fields holds an element's children, whatever they are called.
type fields struct {
	All []field `xml:",any"`
}

type field struct {
	XMLName xml.Name
	Value   string `xml:",chardata"`
}

// The names of users' processes are in the report, and need not be valid XML.
var processName = pattern.New(`<process_name>.*?</process_name>`)

// parseSMI finds the report among any warnings that nvidia-smi printed with it.
func parseSMI(text string) (log smiLog, ok bool) {
	start := strings.Index(text, "<nvidia_smi_log")
	if start < 0 {
		log = parseSMIText(text)
		return log, len(log.GPUs) > 0
	}
	var flat strings.Builder // so that values have no indentation around them
	for line := range strings.Lines(processName.ReplaceAllString(text[start:], "")) {
		flat.WriteString(strings.TrimSpace(line))
	}
	decoder := xml.NewDecoder(strings.NewReader(flat.String()))
	decoder.Strict = false
	err := decoder.Decode(&log)
	log.partial = err != nil
	return log, err == nil || len(log.GPUs) > 0
}
