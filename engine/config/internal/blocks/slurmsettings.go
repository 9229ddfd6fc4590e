package blocks

import (
	"slices"
	"strings"
	"unicode"

	"azrig/engine/config/internal/naming"
	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/list"
)

// settings are those of slurm.conf, by their names as Slurm's manual spells them.
type settings map[string]source.Field

// lines are sorted, so that the config's layout is no change.
func (all settings) lines() []string {
	var lines []string
	for name, value := range all {
		text := value.Text
		if text == "" || strings.Contains(text, " ") {
			text = `"` + text + `"`
		}
		lines = append(lines, name+"="+text)
	}
	slices.Sort(lines)
	return lines
}

// readSettings takes names in any letter case, as Slurm does, and passes over null.
func readSettings(log *source.Report, entries []tree.Member, known []string) settings {
	all := settings{}
	taken := naming.Space{}
	for _, entry := range entries {
		name := spelledAs(entry.Key.Text, known)
		if name == "" {
			reportSetting(log, entry.Key, known)
			continue
		}
		isNew := taken.Claim(log, "setting", entry.Key)
		if isNew && entry.Value.Force().Kind != tree.Null {
			all[name] = readSettingValue(log, name, entry.Value)
		}
	}
	return all
}

// spelledAs returns the name among the known that differs only in letter case, or "".
func spelledAs(name string, known []string) string {
	spelled, _ := list.Find(known, func(other string) bool { return strings.EqualFold(other, name) })
	return spelled
}

func reportSetting(log *source.Report, key source.Field, known []string) {
	switch name := key.Text; {
	case spelledAs(name, []string{"ClusterName", "SlurmctldHost", "SlurmUser", "NodeName", "PartitionName"}) != "":
		log.Errorf(key.At, "Setting is azrig's", "azrig writes %s itself, from the config's other blocks. Remove it.", name)
	case spelledAs(name, partitionSettings()) != "":
		log.Errorf(key.At, "Unknown setting", "%s is a partition's setting. Move it to partitions, where DEFAULT stands for all of them.", name)
	case spelledAs(name, clusterSettings()) != "":
		log.Errorf(key.At, "Unknown setting", "%s is a setting of the whole cluster. Move it to settings.", name)
	case source.Nearest(name, known) != "":
		log.Errorf(key.At, "Unknown setting", "Slurm has no setting %q. Did you mean %q?", name, source.Nearest(name, known))
	default:
		log.Errorf(key.At, "Unknown setting", "Slurm has no setting %q here. The nearest is %q, and man slurm.conf has them all.", name, source.Closest(name, known))
	}
}

// readSettingValue joins a list with commas, and writes a boolean as YES or NO.
func readSettingValue(log *source.Report, name string, v *tree.Value) source.Field {
	var texts []string
	for _, item := range v.OneOrMany() {
		f, _ := item.AsText(log, name)
		if item.Kind == tree.Bool {
			f.Text = map[string]string{"true": "YES", "false": "NO"}[f.Text]
		}
		texts = append(texts, strings.TrimSpace(f.Text))
	}
	value := source.Field{Text: strings.Join(texts, ","), At: v.At}
	if strings.ContainsAny(value.Text, `"#\`) || strings.ContainsFunc(value.Text, unicode.IsControl) {
		log.Errorf(v.At, "Invalid value", `slurm.conf would take a quote, #, \ or line end in %s for its own syntax. Remove it.`, name)
	}
	return value
}

// clusterSettings are those of Slurm 20.11 to 25.11, less the ones that azrig must choose.
// Whether the installed release has one is for that Slurm to say.
func clusterSettings() []string {
	return strings.Fields(`
		AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost AccountingStorageHost
		AccountingStorageParameters AccountingStoragePass AccountingStoragePort AccountingStorageTRES AccountingStorageType
		AccountingStorageUser AccountingStoreFlags AccountingStoreJobComment AcctGatherEnergyType AcctGatherFilesystemType
		AcctGatherInterconnectType AcctGatherNodeFreq AcctGatherProfileType AllowSpecResourcesUsage AuthAltParameters
		AuthAltTypes AuthInfo AuthType BatchStartTimeout BcastExclude BcastParameters BurstBufferType CertgenParameters
		CertgenType CertmgrParameters CertmgrType CliFilterParameters CliFilterPlugins CommunicationParameters CompleteWait
		CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType DataParserParameters DebugFlags DefCpuPerGPU DefMemPerCPU
		DefMemPerGPU DefMemPerNode DependencyParameters DisableRootJobs EioTimeout EnforcePartLimits Epilog EpilogMsgTime
		EpilogSlurmctld EpilogTimeout ExtSensorsFreq ExtSensorsType FairShareDampeningFactor FederationParameters FirstJobId
		GetEnvTimeout GpuFreqDef GresTypes GroupUpdateForce GroupUpdateTime HashPlugin HealthCheckInterval
		HealthCheckNodeState HealthCheckProgram HttpParserType InactiveLimit InteractiveStepOptions JobAcctGatherFrequency
		JobAcctGatherParams JobAcctGatherType JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPort JobCompType
		JobCompUser JobContainerType JobFileAppend JobRequeue JobSubmitPlugins KeepAliveTime KillOnBadExit KillWait
		LaunchParameters LaunchType Licenses LogTimeFormat MailDomain MailProg MaxArraySize MaxBatchRequeue MaxDBDMsgs
		MaxJobCount MaxJobId MaxMemPerCPU MaxMemPerNode MaxNodeCount MaxStepCount MaxTasksPerNode MCSParameters MCSPlugin
		MessageTimeout MetricsType MinJobAge MpiDefault MpiParams NamespaceType NodeFeaturesPlugins OverTimeLimit PluginDir
		PlugStackConfig PowerParameters PowerPlugin PreemptExemptTime PreemptMode PreemptParameters PreemptType
		PrEpParameters PrEpPlugins PriorityCalcPeriod PriorityDecayHalfLife PriorityFavorSmall PriorityFlags PriorityMaxAge
		PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityType PriorityUsageResetPeriod
		PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition
		PriorityWeightQOS PriorityWeightTRES PrivateData ProctrackType Prolog PrologEpilogTimeout PrologFlags PrologSlurmctld
		PrologTimeout PropagatePrioProcess PropagateResourceLimits PropagateResourceLimitsExcept RebootProgram ReconfigFlags
		RequeueExit RequeueExitHold ResumeFailProgram ResumeProgram ResumeRate ResumeTimeout ResvEpilog ResvOverRun
		ResvProlog ReturnToService RoutePlugin SbcastParameters SchedulerParameters SchedulerTimeSlice SchedulerType
		ScronParameters SelectType SelectTypeParameters SlurmctldAddr SlurmctldDebug SlurmctldLogFile SlurmctldParameters
		SlurmctldPidFile SlurmctldPlugstack SlurmctldPort SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg
		SlurmctldSyslogDebug SlurmctldTimeout SlurmdDebug SlurmdLogFile SlurmdParameters SlurmdPidFile SlurmdPort
		SlurmdSpoolDir SlurmdSyslogDebug SlurmdTimeout SlurmdUser SlurmSchedLogFile SlurmSchedLogLevel SrunEpilog
		SrunPortRange SrunProlog StateSaveLocation SuspendExcNodes SuspendExcParts SuspendExcStates SuspendProgram
		SuspendRate SuspendTime SuspendTimeout SwitchParameters SwitchType TaskEpilog TaskPlugin TaskPluginParam TaskProlog
		TCPTimeout TLSParameters TLSType TmpFS TopologyParam TopologyPlugin TrackWCKey TreeWidth UnkillableStepProgram
		UnkillableStepTimeout UrlParserType UsePAM VSizeFactor WaitTime X11Parameters`)
}

// partitionSettings are those that a line of PartitionName takes, in the same releases.
func partitionSettings() []string {
	return strings.Fields(`
		AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind Default DefaultTime DefCpuPerGPU DefMemPerCPU
		DefMemPerGPU DefMemPerNode DenyAccounts DenyQos DisableRootJobs ExclusiveTopo ExclusiveUser GraceTime Hidden LLN
		MaxCPUsPerNode MaxCPUsPerSocket MaxMemPerCPU MaxMemPerNode MaxNodes MaxTime MinNodes Nodes OverSubscribe
		OverTimeLimit PowerDownOnIdle PreemptMode PriorityJobFactor PriorityTier QOS ReqResv ResumeTimeout RootOnly
		SelectTypeParameters State SuspendTime SuspendTimeout Topology TRESBillingWeights`)
}
